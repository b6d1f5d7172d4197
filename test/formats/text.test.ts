import { expect, test } from "vitest";
import { decodeText, SavedText } from "../../dist/formats/text.js";

const text = '{"title": "Café “Müller” – 5 €"}\n';
const utf16 = Buffer.from(text, "utf16le");
const files = [
  ["UTF-8", Buffer.from(text)],
  ["UTF-8 with a mark", Buffer.from(`\ufeff${text}`)],
  ["UTF-16LE with a mark", Buffer.from(`\ufeff${text}`, "utf16le")],
  ["UTF-16BE with a mark", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ["UTF-16LE", utf16],
  ["UTF-16BE", Buffer.from(utf16).swap16()],
  ["windows-1252", Buffer.from('{"title": "Caf\xe9 \x93M\xfcller\x94 \x96 5 \x80"}\n', "latin1")],
];

test.each(files)("%s is decoded, whole or a byte at a time", (_, bytes) => {
  expect(decodeText(bytes)).toBe(text);
  const decoder = new SavedText();
  const pieces = [...bytes].map((byte) => decoder.decode(Uint8Array.of(byte), false));
  expect(pieces.join("") + decoder.decode(new Uint8Array(), true)).toBe(text);
});

test("a few Cyrillic words among URLs are recognized", () => {
  const name = Buffer.from("cdeee2e0ff20e3e0e7e5f2e0", "hex");
  const url = ",https://www.example.org/news/1.html\n";
  expect(decodeText(Buffer.concat([name, Buffer.from(url)]))).toBe(`Новая газета${url}`);
});

test("a lone accent is read as Western, even as the last byte", () => {
  expect(decodeText(Buffer.from("Espa\xf1a", "latin1"))).toBe("España");
  expect(decodeText(Buffer.from("caf\xe9", "latin1"))).toBe("café");
});

test("UTF-8 with a line in another encoding is refused", () => {
  const bytes = Buffer.concat([Buffer.from("café\nnaïve\n"), Buffer.from("caf\xe9\n", "latin1")]);
  expect(() => decodeText(bytes)).toThrow(/partly UTF-8.*Save it as UTF-8/);
});
