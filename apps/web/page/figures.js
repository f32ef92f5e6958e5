// The server's figures are decimal strings of any length and exponent, or "nan", "inf", "-inf" or
// null. These order and scale them without first rounding them to JavaScript's numbers.

// A finite figure is sign × 0.DIGITS × 10^exponent. What has no place in the order gives null.
export function parseFigure(text) {
  const sign = text?.startsWith("-") ? -1 : 1;
  if (text?.endsWith("inf")) return { sign, exponent: Infinity, digits: "" };
  const parts = /^-?(\d+)\.?(\d*)(?:e([-+]?\d+))?$/.exec(text);
  if (!parts) return null;
  const [, whole, fraction, power = 0] = parts;
  const significant = (whole + fraction).replace(/^0+/, "");
  if (!significant) return { sign: 0, exponent: -Infinity, digits: "" };
  const exponent = significant.length - fraction.length + Number(power);
  return { sign, exponent, digits: significant.replace(/0+$/, "") };
}

const order = (a, b) => (a > b) - (a < b);

export const compareFigures = (a, b) =>
  a.sign - b.sign || a.sign * (order(a.exponent, b.exponent) || order(a.digits, b.digits));

export const isFiniteFigure = (figure) => figure !== null && figure.exponent !== Infinity;

// The power of ten that an axis counts in, so that its ticks are short and its range is finite.
export function axisPower(figures) {
  const exponent = Math.max(...figures.filter(isFiniteFigure).map((each) => each.exponent));
  return exponent === -Infinity || (exponent > -3 && exponent < 10) ? 0 : exponent - 1;
}

// The nearest number to a finite figure over 10^power.
export const scaleFigure = ({ sign, exponent, digits }, power) =>
  sign && sign * Number(`0.${digits}e${exponent - power}`);
