// The server's messages name the API's fields and routes. Here they are put in the words of the page's controls.

const LABELS = {
  description: "The description", exclude: "Without", cameras: "Cameras", camera: "The camera", since: "From", until: "To",
  captured_at: "The time", expires_at: "The expiry", shift_seconds: "The shift", like: "The pictures marked right", unlike: "The pictures marked wrong",
  results: "The chosen pictures", captions: "The captions", person: "The person code", name: "The name", actor: "Who",
  words: "The words", item: "The picture", file: "The file", files: "The files", reference: "The reference", reason: "The reason",
  url: "The URL", folder: "The folder", timezone: "The time zone", min_match: "The least match",
};
const BY_CODE = {
  since_after_until: "From is later than To.",
  nobody_found: "Nobody was found in this picture.",
  is_video: "This file is a video.",
  is_picture: "This file is a picture.",
};

function wrongField({ name, message }) {
  const [field] = name.split("."), words = message.replace(/^(Input|String|List|Value) should/, "should").replace(" after validation", "");
  return field ? `${LABELS[field] ?? field.replaceAll("_", " ")}: ${words}` : words;
}

// For an error's reply, which has `detail`, and for a file's outcome, which has `error`.
export const plain = ({ code, fields, detail, error }) => BY_CODE[code] ?? (fields?.length ? fields.map(wrongField).join("; ") : detail ?? error);
