// Which attributes hold addresses, and what for.
import { tagNames } from "../visibility.js";

/** An anchor is followed by the reader. The others are assets, which a page needs to be shown. */
export type AddressKind = "anchor" | "frame" | "style" | "other";

/** How addresses are written in a value. */
export type ValueSyntax = "url" | "srcset" | "css" | "refresh" | "script";

export interface AttributeRole {
  syntax: ValueSyntax;
  kind: AddressKind;
  /** The attribute into which a script copies the value, once the element is scrolled to. */
  lazyFor?: "src" | "srcset" | "poster" | "style";
}

/** Gives the decoded value of an attribute of the element. */
type AttributeValues = (name: string) => string | undefined;

const FRAMES = tagNames("frame iframe");
const WITH_SRC = tagNames("img image script embed source track audio video bgsound amp-img amp-anim amp-video");
const WITH_SRCSET = tagNames("img image source amp-img amp-anim");
const WITH_BACKGROUND = tagNames("body table thead tbody tfoot tr td th");
const SVG_EMBEDS = tagNames("image use feimage script");
const SVG_PAINTS = tagNames("fill stroke filter mask clip-path marker-start marker-mid marker-end");

const ICON_OR_PRELOAD = /icon(?:-precomposed)?$|^apple-touch-startup-image$|^(?:module)?preload$/;
const LAZY_SRC =
  /^(?:data-)?(?:(?:pagespeed[-_]lazy_?|lazy|lazyload|original|orig|img|image|delayed|defer|cf|rocket)-?src|src(?:-retina)?|original|lazy(?:-?load)?|echo)$/;
const LAZY_SRCSET = /^data-(?:(?:lazy|original)-?)?srcset$/;
const LAZY_BACKGROUND = /^data-(?:lazy-)?(?:bg|background)(?:-image|-src)?$/;

const url = (kind: AddressKind): AttributeRole => ({ syntax: "url", kind });
const OTHER = url("other");
const SRCSET: AttributeRole = { syntax: "srcset", kind: "other" };
const CSS: AttributeRole = { syntax: "css", kind: "other" };

/** What the attribute `name` of a `tag` element is to a browser or a lazy loader. Both names are in lower case. */
export function roleOf(tag: string, name: string, values: AttributeValues): AttributeRole | undefined {
  const setting = (other: string): string => values(other)?.trim().toLowerCase() ?? "";
  switch (name) {
    case "href":
    case "xlink:href":
      if (tag === "a" || tag === "area") return url("anchor");
      if (tag === "link") return linkRole(setting("rel"), setting("as"));
      return SVG_EMBEDS.has(tag) ? OTHER : undefined;
    case "src":
      if (FRAMES.has(tag)) return url("frame");
      return WITH_SRC.has(tag) || (tag === "input" && setting("type") === "image") ? OTHER : undefined;
    case "srcset":
      return WITH_SRCSET.has(tag) ? SRCSET : undefined;
    case "imagesrcset":
      return tag === "link" ? SRCSET : undefined;
    case "lowsrc":
      return tag === "img" ? OTHER : undefined;
    case "poster":
      return tag === "video" || tag === "amp-video" ? OTHER : undefined;
    case "background":
      return WITH_BACKGROUND.has(tag) ? OTHER : undefined;
    case "data":
      if (tag !== "object") return undefined;
      return setting("type") === "text/html" || /\.html?$/.test(setting("data")) ? url("frame") : OTHER;
    case "value":
      return tag === "param" && /^(?:movie|src|filename|url)$/.test(setting("name")) ? OTHER : undefined;
    case "content":
      return tag === "meta" && setting("http-equiv") === "refresh" ? { syntax: "refresh", kind: "anchor" } : undefined;
    case "style":
      return CSS;
    default:
      if (SVG_PAINTS.has(name)) return CSS;
      return name.startsWith("data-") || tag === "img" ? lazyRole(tag, name, values) : undefined;
  }
}

function linkRole(rel: string, as: string): AttributeRole | undefined {
  const relations = rel.split(/\s+/);
  if (relations.includes("stylesheet") || (relations.includes("preload") && as === "style")) return url("style");
  if (relations.some((relation) => ICON_OR_PRELOAD.test(relation))) return OTHER;
  // These name a host, not a file.
  return relations.includes("preconnect") || relations.includes("dns-prefetch") ? undefined : url("anchor");
}

function lazyRole(tag: string, name: string, values: AttributeValues): AttributeRole | undefined {
  const role = lazyRoleByName(tag, name);
  if (!role) return undefined;
  const value = values(name)?.trim() ?? "";
  if (role.lazyFor === "style" && /url\(/i.test(value)) return { ...role, syntax: "css" };
  // Pages also keep templates, captions, colours and numbers in such attributes.
  if (/[{}<>]/.test(value)) return undefined;
  return role.syntax === "srcset" || value.includes("/") || /\.[a-z]\w{1,4}(?:$|[?#])/i.test(value) ? role : undefined;
}

function lazyRoleByName(tag: string, name: string): AttributeRole | undefined {
  if (LAZY_SRC.test(name)) return { ...url(FRAMES.has(tag) ? "frame" : "other"), lazyFor: "src" };
  if (LAZY_SRCSET.test(name)) return { ...SRCSET, lazyFor: "srcset" };
  if (LAZY_BACKGROUND.test(name)) return { ...OTHER, lazyFor: "style" };
  return name === "data-poster" ? { ...OTHER, lazyFor: "poster" } : undefined;
}
