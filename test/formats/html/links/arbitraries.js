// Made-up links and pages, put together from the pieces at which a tokenizer or a URL parser changes its state.
import fc from "fast-check";

const oneOf = (list) => fc.constantFrom(...list.split("¦"));
const joined = (...parts) => fc.tuple(...parts).map((pieces) => pieces.join(""));
const several = (piece, maxLength) => fc.array(piece, { maxLength, size: "max" }).map((pieces) => pieces.join(""));
const mostly = (usual, odd) => fc.oneof({ arbitrary: usual, weight: 5 }, odd);
const anyByte = fc.integer({ min: 0, max: 255 }).map((code) => String.fromCharCode(code));

const host = mostly(
  oneOf("a.example¦www.b-c.example¦x.y.z"),
  several(oneOf("a¦B¦.¦.¦-¦_¦1¦0x¦xn--¦xn--kln-sna¦255¦:80¦:443¦:8¦u:p@¦%41¦[::1]¦\xe9"), 5),
);
const linkStart = fc.oneof(
  joined(mostly(oneOf("http://¦https://¦//"), oneOf("HTTP://¦http:¦https:/¦///¦\\\\¦ftp://¦ ht\ntp://")), host),
  mostly(oneOf("¦/¦../¦../../../¦./¦?¦#"), oneOf("mailto:¦javascript:¦data:¦a:¦:¦ ¦\0")),
);
const linkPiece = mostly(
  oneOf("/¦/¦a¦b.html¦.¦..¦%2e¦%2E¦?¦#¦=¦&¦&amp;¦%20¦%"),
  fc.oneof(
    anyByte,
    oneOf("&copy¦&eacute;¦&#x65E5;¦&#47;¦&#0;¦&#9;¦\r\n¦\xc3\xa9¦\x93\x5c¦\x81\x30¦\xef\xbb\xbf¦\xff\xfe"),
  ),
);

/** One character for each byte. */
export const link = joined(linkStart, several(linkPiece, 7));

export const pageUrl = oneOf(
  "http://site.example/¦https://site.example/a/b/c.html?q=/x#f¦http://u:p@site.example:81/a//b/¦http://[::1]/a?",
);

const name = oneOf(
  "a¦a¦a¦A¦link¦area¦base¦img¦IMG¦embed¦source¦frame¦iframe¦track¦script¦ScRiPt¦style¦title¦textarea¦xmp¦svg¦SVG¦" +
    "noscript¦noframes¦template¦div¦p¦li¦td¦h1¦abbr¦svgx¦a-b¦a\0¦scripts¦x=",
);
const gap = mostly(fc.constant(" "), oneOf("¦  ¦\n¦\r¦\t¦\f¦\v¦/¦ / "));
const value = fc.oneof(link, link, oneOf(">¦<a href=in>¦</script>¦-->¦'¦\"¦="));
const attribute = joined(
  gap,
  mostly(oneOf("href¦src¦href¦src¦HREF¦Src¦class"), oneOf('alt¦hidden¦data-href¦hre¦=¦"¦<¦href\0¦\xe8ref')),
  mostly(fc.constant("="), oneOf("¦ = ¦==¦\n=")),
  fc.tuple(oneOf('"¦"¦"¦\'¦'), value).map(([quote, text]) => quote + text + quote),
);
const tag = joined(
  mostly(oneOf("<"), oneOf("</")),
  name,
  several(attribute, 3),
  mostly(oneOf(">"), oneOf("/>¦ />¦/ >¦")),
);
const endTag = oneOf("</script>¦</SCRIPT ¦</script/>¦</style>¦</title>¦</textarea>¦</xmp>¦</svg>¦</a>¦</scriptx>");
const noise = fc.oneof(
  oneOf('<!--¦-->¦--!>¦<!-->¦<!--->¦<!-- x -->¦-¦<!¦<?¦</¦</>¦<¦>¦<![CDATA[¦]]>¦<!DOCTYPE "¦<script>¦<svg>¦text'),
  mostly(anyByte, oneOf("<plaintext>¦\x1b$B¦\x1b(B¦\x1b(J")),
);

export const page = several(fc.oneof(tag, tag, tag, endTag, endTag, noise, noise), 30).map((text) =>
  Buffer.from(text, "latin1"),
);

export const contentType = oneOf(
  "utf-8¦utf-8¦latin1¦windows-1251¦shift_jis¦gbk¦gb18030¦big5¦euc-kr¦euc-jp¦iso-2022-jp¦unknown",
).map((label) => `text/html; charset=${label}`);
