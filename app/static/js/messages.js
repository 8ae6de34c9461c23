// The server's messages name the API's fields. Here they are put in the words of the page's controls.

const LABELS = {
  description: "The description", exclude: "Without", cameras: "Cameras", camera: "The camera", since: "From", until: "To",
  captured_at: "The time", expires_at: "The expiry", shift_seconds: "The shift", like: "The pictures marked right", unlike: "The pictures marked wrong",
  results: "The chosen pictures", captions: "The captions", person: "The person code", name: "The name", actor: "Who",
  words: "The words", item: "The picture", file: "The file", files: "The files",
};
const PHRASES = [
  [/\b(?:body|query|path)\.(\w+)[\w.]*: /g, (_, name) => `${LABELS[name] ?? name.replaceAll("_", " ")}: `],
  [/\b(?:body|query): /g, ""],
  [/The start of the time filter .*/, "From is later than To."],
  [/ Send it to POST \S+/, ""],
  [/: (?:Input|String|List|Value) should/g, ": should"],
  [/ after validation/g, ""],
  [/must be an ISO 8601 .*/, "is not a date."],
  [/(?:send|add) it (?:again )?with (?:--)?detect[= ]never/, "take it as one person"],
];

export const plain = (message) => PHRASES.reduce((text, [phrase, words]) => text.replace(phrase, words), message);
export const foundNobody = (message) => /^Nobody was found/.test(message ?? "");
