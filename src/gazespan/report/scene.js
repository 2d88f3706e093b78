"use strict";
// Draws scenes on a canvas, for the console and the replay. Places are in degrees, y up.

const byId = (id) => document.getElementById(id);
const rgb = (colour) => (Array.isArray(colour) ? `rgb(${colour.join(",")})` : colour); // or a name, from an earlier release
const images = {};

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function loadPictures(sources) {
  return Promise.all(Object.entries(sources).map(([key, src]) => {
    images[key] = Object.assign(new Image(), { src });
    return images[key].decode().catch(() => delete images[key]);
  }));
}

class Painter {
  // `view` is the width and height to show, about the screen's centre.
  constructor(canvas, view, screen, background) {
    this.pen = canvas.getContext("2d");
    this.scale = Math.min(canvas.width / view[0], canvas.height / view[1]);
    this.centre = [canvas.width / 2, canvas.height / 2];
    this.line = canvas.width / 700;
    this.ink = background[0] + background[1] + background[2] > 300 ? "#000" : "#fff";
    this.pen.lineJoin = this.pen.lineCap = "round";
    this.pen.fillStyle = "#1f2933";
    this.pen.fillRect(0, 0, canvas.width, canvas.height);
    this.pen.fillStyle = rgb(background);
    this.pen.fillRect(...this.bounds([0, 0, ...screen]));
  }

  at([x, y]) {
    return [this.centre[0] + x * this.scale, this.centre[1] - y * this.scale];
  }

  bounds([x, y, width, height]) {
    return [...this.at([x - width / 2, y + height / 2]), width * this.scale, height * this.scale];
  }

  // A null in `points` is a gap.
  trace(points) {
    this.pen.beginPath();
    points.forEach((point, n) => point && this.pen[points[n - 1] ? "lineTo" : "moveTo"](...this.at(point)));
  }

  // With a white edge, so that it shows on any picture.
  stroke(colour, width) {
    for (const [style, extra] of [["#ffffffb0", 1.5], [colour, 0]]) {
      Object.assign(this.pen, { strokeStyle: style, lineWidth: (width + extra) * this.line });
      this.pen.stroke();
    }
  }

  path(points, colour, width) {
    this.trace(points);
    this.stroke(colour, width);
  }

  dot(point, radius, colour, fill = colour) {
    this.pen.beginPath();
    this.pen.arc(...this.at(point), radius * this.line, 0, 2 * Math.PI);
    this.pen.fillStyle = fill;
    this.pen.fill();
    this.stroke(colour, 1);
  }

  shape(shape) {
    const pen = this.pen;
    pen.fillStyle = pen.strokeStyle = shape.colour ? rgb(shape.colour) : this.ink;
    pen.lineWidth = 2 * this.line;
    if (shape.kind === "text") {
      this.text(shape);
    } else if (shape.kind === "polygon") {
      const [x, y, width, height] = shape.box, turn = (-shape.angle * Math.PI) / 180;
      const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
      const scaled = shape.corners.map(([a, b]) => [a * width, b * height]);
      this.trace(scaled.map(([a, b]) => [x + a * cos - b * sin, y + a * sin + b * cos]));
      pen.fill();
    } else if (shape.kind === "ring") {
      this.ring(shape);
    } else if (images[shape.picture]) {
      pen.drawImage(images[shape.picture], ...this.bounds(shape.box));
    } else {
      if (shape.kind === "picture") pen.fillStyle = "#aaa";
      pen[shape.outline ? "strokeRect" : "fillRect"](...this.bounds(shape.box));
    }
  }

  ring({ box, colours, hole, angle }) {
    const pen = this.pen, radius = (box[2] / 2) * this.scale, n = colours.length;
    if (n) {
      const steps = pen.createConicGradient(((angle - 90 - 180 / n) * Math.PI) / 180, ...this.at(box));
      colours.forEach((colour, i) => [i, i + 1].forEach((edge) => steps.addColorStop(edge / n, rgb(colour))));
      pen.strokeStyle = steps;
    }
    pen.lineWidth = radius * (1 - hole);
    pen.beginPath();
    pen.arc(...this.at(box), (radius * (1 + hole)) / 2, 0, 2 * Math.PI);
    pen.stroke();
  }

  text({ text, x, y, height, wrap, hanging }) {
    const pen = this.pen, lines = [], pitch = 1.25 * height;
    Object.assign(pen, { font: `${height * this.scale}px "DejaVu Sans", sans-serif`, textAlign: "center", textBaseline: "middle" });
    for (const paragraph of text.split("\n")) {
      lines.push("");
      for (const word of paragraph.split(/(?<= )/)) {
        if (lines.at(-1) && pen.measureText(lines.at(-1) + word.trimEnd()).width > wrap * this.scale) lines.push("");
        lines[lines.length - 1] += word;
      }
    }
    const top = hanging ? y : y + (lines.length * pitch) / 2;
    lines.forEach((line, n) => pen.fillText(line, ...this.at([x, top - (n + 0.5) * pitch])));
  }

  aoi({ box, shape, corners }) {
    const pen = this.pen, [left, top, width, height] = this.bounds(box);
    pen.beginPath();
    if (shape === "polygon") this.trace([...corners, corners[0]]);
    else if (shape === "ellipse") pen.ellipse(...this.at(box), width / 2, height / 2, 0, 0, 2 * Math.PI);
    else pen.rect(left, top, width, height);
    Object.assign(pen, { strokeStyle: "#e69f00", lineWidth: this.line });
    pen.stroke();
  }
}
