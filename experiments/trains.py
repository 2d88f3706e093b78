"""The train-categorization game (Weichart et al., 2024), for children of about four.

The experimenter reads each prompt aloud, the child answers aloud, and the experimenter presses
the key. Run this file, or `gazespan run trains`. Its numbers and wording are in trains.toml.
"""

from gazespan.experiment import Session, Trains, launch


def experiment(session: Session, task: Trains) -> None:
    text, plan = task.protocol.text, session.plan

    session.calibrate()
    session.show(task.read_aloud(text.welcome), *task.feature_lessons())

    # Which category? Feedback names it, and points to the feature that always tells.
    session.show(task.read_aloud(text.training))
    session.run(plan.block("training"))

    # Old or new? No feedback.
    session.show(task.read_aloud(text.recognition))
    session.run(plan.block("recognition"))

    # Which category? No feedback.
    session.show(task.read_aloud(text.categorization))
    session.run(plan.block("categorization"))

    # This screen is the last chance to correct a key press.
    session.show(task.read_aloud(text.well_done))
    session.finish(task.goodbye())


if __name__ == "__main__":
    launch(__file__)
