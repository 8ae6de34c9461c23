// Numbers in words.

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;
export const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(seconds < 3600 ? 14 : 11, 19);
export const percent = (share) => `${100 * share}%`;
export const quoted = (text) => `“${text}”`;

// A result's `match` is the chance that it fits. Under the last of these limits it is set apart.
const FITS = [[0.8, "Good fit"], [0.5, "Possible fit"]];
export const fit = (match) => FITS.find(([least]) => match >= least)?.[1] ?? "Unlikely";
export const unlikely = ({ match }) => match != null && match < FITS.at(-1)[0];
