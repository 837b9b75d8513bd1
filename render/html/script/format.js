// Writes figures exactly as render/figures.c and base/units.c do.
import { clamp } from "./dom.js";

export const NS_PER_S = 1e9;
const SECTOR_BYTES = 512;
const MS_PER_DAY = 86400e3;

const formatCount = (count) => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");

// C rounds a tie to the even digit, and toFixed() rounds it up.
function toDecimals(value, decimals) {
  const scaled = value * 10 ** decimals;
  const isTie = Number.isInteger(value * 2 ** (decimals + 1)) && !Number.isInteger(scaled);
  return (isTie ? 2 * Math.round(scaled / 2) / 10 ** decimals : value).toFixed(decimals);
}

function threeFigures(value, step, units) {
  let unit = 0;
  for (; value >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
  const decimals = !unit || Number.isInteger(value) || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${(Math.round(value * 10 ** decimals) / 10 ** decimals).toFixed(decimals)} ${units[unit]}`;
}

const formatBytes = (bytes) => threeFigures(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);

function formatNumber(value) {
  if (value >= 99.95 || Number.isInteger(value)) return formatCount(value);
  return value < 0.005 ? "<0.01" : toDecimals(value, value >= 9.995 ? 1 : 2);
}

function formatShare(share) {
  const percent = share * 100;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent > 99.95 && percent < 100 - 1e-9) return ">99.9%";
  const isNearEnd = (percent > 0 && percent < 0.95) || (percent > 99.05 && percent <= 99.95);
  return `${toDecimals(percent, isNearEnd ? 1 : 0)}%`;
}

const UNIT_FORMATS = {
  count: formatNumber,
  number: formatNumber,
  per_second: formatNumber,
  ns: (ns) => threeFigures(Math.round(ns), 1000, ["ns", "us", "ms", "s"]),
  bytes: formatBytes,
  sectors: (sectors) => formatBytes(sectors * SECTOR_BYTES),
  bytes_per_second: (rate) => `${formatBytes(rate)}/s`,
  share: formatShare,
};

// A value with no unit is text or an ID, and null is unknown.
export const formatFigure = (unit, value) => (value === null ? "-" : (UNIT_FORMATS[unit] ?? String)(value));

// Gives every digit that matters, as --start and the URL take it.
export const exactSeconds = (ns) => (ns / NS_PER_S).toFixed(9).replace(/\.?0+$/, "");

// Gives as many decimals as tell apart times that are `stepNs` apart.
export const roundSeconds = (ns, stepNs) =>
  (ns / NS_PER_S).toFixed(clamp(9 - Math.floor(Math.log10(stepNs * 1.01)), 0, 9));

// The page gives time zero as nanoseconds since midnight on the captured machine's clock.
function wallMs(ns) {
  const zeroNs = document.getElementById("timeline")?.dataset.sinceMidnight;
  return zeroNs ? Math.floor((Number(zeroNs) + ns) / 1e6) : null;
}

export const timeOfDay = (ns) => (wallMs(ns) === null ? "" : new Date(wallMs(ns)).toISOString().slice(11, 23));
export const formatMoment = (ns) => timeOfDay(ns) || `${(ns / NS_PER_S).toFixed(3)} s`;

export function formatClockSpan(fromNs, toNs) {
  const days = Math.floor(wallMs(toNs) / MS_PER_DAY) - Math.floor(wallMs(fromNs) / MS_PER_DAY);
  const later = ["", " the next day"][days] ?? `, ${days} days later`;
  return timeOfDay(fromNs) && `${timeOfDay(fromNs)} to ${timeOfDay(toNs)}${later}`;
}
