// By the second half of a double click or tap, or a held key's repeat, the button may be another or do the opposite.
// Every page loads this, also those whose forms the browser sends itself.

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PIXELS = 30;
let lastTap = null;
let isSecondTap = false;

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

// A browser counts a mouse's clicks, but need not count taps.
addEventListener("pointerdown", (event) => {
  const tap = event.pointerType === "touch" ? event : null;
  isSecondTap = Boolean(tap && lastTap) && tap.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS
    && Math.hypot(tap.clientX - lastTap.clientX, tap.clientY - lastTap.clientY) < DOUBLE_TAP_PIXELS;
  lastTap = tap;
}, true);

addEventListener("click", (event) => {
  const isRepeat = event.detail > 1 || (event.detail === 1 && isSecondTap);
  if (isRepeat && event.target.closest("button, .button, a")) ignore(event);
}, true);

addEventListener("keydown", (event) => {
  const presses = event.ctrlKey || event.metaKey || event.target.matches("button, input");
  if (event.key === "Enter" && event.repeat && presses) ignore(event);
}, true);
