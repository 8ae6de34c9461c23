// Numbers in words.

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;
export const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(seconds < 3600 ? 14 : 11, 19);
export const percent = (share) => `${100 * share}%`;
export const quoted = (text) => `“${text}”`;
export const listed = (phrases) => new Intl.ListFormat("en-GB").format(phrases);

export const phrasesIn = (text) => text.split(",").map((phrase) => phrase.trim()).filter(Boolean);

// Whom a watch is for.
export const sought = ({ description, like, exclude }) =>
  description ?? (like.length ? "the marked person" : exclude?.length ? `anyone without ${listed(exclude)}` : "someone whose picture was deleted");

// In the largest of the units, each given with its size, that the amount reaches.
function inUnits(units) {
  return (amount) => {
    const [unit, size] = Object.entries(units).findLast(([, size], at) => !at || amount >= size), count = amount / size;
    return count.toLocaleString("en", { style: "unit", unit, maximumFractionDigits: count < 10 ? 1 : 0 });
  };
}

export const bytes = inUnits({ kilobyte: 1e3, megabyte: 1e6, gigabyte: 1e9, terabyte: 1e12 });
export const duration = inUnits({ second: 1, minute: 60, hour: 3600, day: 86_400 });

// A result's `match` is the chance that it fits. Under the last of these limits it is set apart.
const FITS = [[0.8, "Good fit"], [0.5, "Possible fit"]];
export const fit = (match) => FITS.find(([least]) => match >= least)?.[1] ?? "Unlikely";
export const unlikely = ({ match }) => match != null && match < FITS.at(-1)[0];
