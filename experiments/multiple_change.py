"""Multiple-change detection: the whole array comes back, with any number of items changed.

Run this file, or `gazespan run multiple-change`. Numbers and wording are in multiple_change.toml.
"""

from gazespan.experiment import ChangeDetection, Session, launch


def experiment(session: Session, task: ChangeDetection) -> None:
    text, practice = task.protocol.text, task.protocol.practice

    session.calibrate()
    session.show(task.instructions(text.welcome), task.example())

    # Practice gives feedback, is never scored, and repeats until it meets the criterion.
    if practice.trials:
        session.show(task.instructions(text.practice))
        session.practise(practice.criterion, again=task.instructions(text.practice_again))

    session.show(task.instructions(text.start))
    blocks = session.plan.main_blocks
    for done, block in enumerate(blocks, 1):
        session.run(block)
        if done < len(blocks):
            session.show(task.instructions(text.rest, done=done, blocks=len(blocks)))

    session.finish(task.goodbye())


if __name__ == "__main__":
    launch(__file__)
