import { connect, Interpolator } from "./leasehold.js";

const PIXELS_PER_UNIT = 20;
const canvas = document.querySelector("canvas");
const notice = document.querySelector("output");
const pen = canvas.getContext("2d");

// Each tab is a guest of its own, unless ?name= says who it is.
sessionStorage.guest ??= `player-${Math.floor(Math.random() * 10_000)}`;
const query = new URLSearchParams(location.search);
const client = connect({
  url: location.origin.replace("http", "ws"),
  identity: query.has("token")
    ? { token: query.get("token") }
    : { guest: query.get("name") ?? sessionStorage.guest },
});
globalThis.client = client; // For the browser's console.
const smooth = new Interpolator(client);
client.on("state", ({ reason }) => (notice.textContent = reason ?? ""));

// Inputs and replies are the JSON forms of Input and Event in src/lib.rs.
async function act(input) {
  const reply = await client.ask(input);
  notice.textContent = reply?.Refused ?? "";
}

const held = new Set();
function walk() {
  const push = (...codes) => Number(codes.some((code) => held.has(code)));
  const x = push("ArrowRight", "KeyD") - push("ArrowLeft", "KeyA");
  const z = push("ArrowDown", "KeyS") - push("ArrowUp", "KeyW");
  client.send({ Walk: [x, 0, z] });
}

addEventListener("keydown", ({ code, repeat }) => {
  if (repeat) return;
  if (code === "Space") act("Pick");
  held.add(code);
  walk();
});
addEventListener("keyup", ({ code }) => {
  held.delete(code);
  walk();
});
addEventListener("blur", () => {
  held.clear();
  walk();
});

function disc(x, z, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, z, radius, 0, 2 * Math.PI);
  pen.fill();
}

function drawChunk(chunk) {
  const size = client.view.session.chunkSize;
  pen.fillStyle = (chunk.x + chunk.z) % 2 ? "#6f9e55" : "#77a65c";
  pen.fillRect(chunk.x * size, chunk.z * size, size, size);
  chunk.scenery?.forEach(([x, , z], bush) => {
    disc(x, z, 1, "#2f5d34");
    if (chunk.entries.has(BigInt(bush))) return;
    for (const angle of [0, 2, 4]) disc(x + Math.cos(angle) / 2, z + Math.sin(angle) / 2, 0.22, "#f0475f");
  });
}

function drawEntity(entity) {
  const { x, z } = smooth.pose(entity);
  disc(x, z, 0.6, entity === client.view.avatar ? "gold" : "white");
  if (entity.player) pen.fillText(`${entity.player.replace("guest:", "")}: ${entity.public.berries}`, x, z - 1);
}

function draw() {
  requestAnimationFrame(draw);
  canvas.width = innerWidth * devicePixelRatio;
  canvas.height = innerHeight * devicePixelRatio;
  if (!client.view.avatar) return;
  const eye = smooth.pose(client.view.avatar);
  const scale = PIXELS_PER_UNIT * devicePixelRatio;
  pen.setTransform(scale, 0, 0, scale, canvas.width / 2 - eye.x * scale, canvas.height / 2 - eye.z * scale);
  pen.font = "bold 0.8px system-ui";
  pen.textAlign = "center";
  client.view.chunks.forEach(drawChunk);
  client.view.entities.forEach(drawEntity);
}
draw();
