// Sizes, times and counts, spelt as support/units.c spells them for the terminal.

/** @typedef {[string, number][]} Units a name and a size, the smallest first */

/** @type {Units} */
const TIME_UNITS = [["ns", 1], ["us", 1e3], ["ms", 1e6], ["s", 1e9]];
/** @type {Units} */
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [name, 1024 ** power]);

const NANOSECONDS_PER_MS = 1e6;

/** From here up, an exact size is also given in a larger unit. */
const SCALED_BYTES_LEAST = 10 * 1024;

/**
 * Like printf, which rounds an exact half to the even digit.
 * @param {number} value @param {number} decimals at most 2
 */
function formatFixed(value, decimals) {
    const roundsDown = Number.isInteger(8 * value) && value * 10 ** decimals % 2 === 0.5;
    return (roundsDown ? value - 1e-3 : value).toFixed(decimals);
}

/** @param {number} value @param {Units} units */
function unitFor(value, units) {
    return units.filter(([, size]) => value >= size).pop() ?? units[0];
}

/**
 * Three significant digits, in the largest unit that the value reaches.
 * @param {number} value @param {Units} units
 */
function formatScaled(value, units) {
    const [name, size] = unitFor(value, units);
    const decimals = size === 1 ? 0 : [9.995, 99.95].filter(most => value / size < most).length;
    return `${formatFixed(value / size, decimals)} ${name}`;
}

/** @param {number} ms */
function formatDuration(ms) {
    return formatScaled(Math.round(ms * NANOSECONDS_PER_MS), TIME_UNITS);
}

/**
 * A time since the start, with enough digits to tell it from its neighbours.
 * @param {number} ms
 */
function formatMoment(ms, digits = 6) {
    const [name, size] = unitFor(ms * NANOSECONDS_PER_MS, TIME_UNITS);
    return `${Number((ms * NANOSECONDS_PER_MS / size).toPrecision(digits))} ${name}`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
    return formatScaled(bytes, BYTE_UNITS);
}

/** @param {number} bytes */
function formatExactBytes(bytes) {
    const scaled = bytes >= SCALED_BYTES_LEAST ? ` (${formatBytes(bytes)})` : "";
    return formatCount(bytes, "byte") + scaled;
}

/** @param {number} fraction */
function formatPercent(fraction) {
    return `${formatFixed(100 * fraction, 1)}%`;
}

/** @param {number} count @param {string} [noun] one that takes an s */
function formatCount(count, noun) {
    return count.toLocaleString("en") + (noun ? ` ${noun}${count === 1 ? "" : "s"}` : "");
}

/**
 * Puts formatCount's commas into one of the terminal's sentences or counts.
 * @param {string} text
 */
function groupDigits(text) {
    return text.replace(
        /(?<=^| )\d{4,}(?= (byte|block|pause|stall|finished|heap|other|child)|$)/g,
        digits => formatCount(Number(digits)));
}

/**
 * For a number that is round by choice, such as an axis's: "2.50 ms" becomes "2.5 ms".
 * @param {string} label
 */
function withoutZeros(label) {
    return label.replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1").replace(/^0 .*/, "0");
}
