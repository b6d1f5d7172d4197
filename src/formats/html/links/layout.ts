// The scanner's memory, through which its two sides speak. Both TypeScript and AssemblyScript compile this file.

// The token that was read last: 32-bit numbers, by their index.
export const START = 0;
/** 0 for a token that is no tag. */
export const NAME_END = 1;
export const CONTENT_START = 2;
export const END = 3;
export const IS_CLOSING = 4;
export const IS_SELF_CLOSING = 5;
export const SVG_DEPTH = 6;
export const ATTRIBUTE_BITS = 7;
export const VALUE_START = 8;
export const VALUE_END = 9;
/** How many attributes are listed, and whether the tag has others too. */
export const LISTED = 10;
export const HAS_MORE = 11;
/** The list. An attribute takes five numbers, in the order of `AttributePlace`. */
export const LIST = 16;
export const MOST_LISTED = 64;

// Stretches of bytes, by their address.
/** For each tag that is sought, its name and that of its attribute, each padded with spaces to eight bytes. */
export const SOUGHT = 2048;
export const MOST_SOUGHT = 64;
/** The base of a page's links, and their targets. They lie behind the module's own data. */
export const BASE = 32 * 1024;
export const BASE_ROOM = 8 * 1024;
export const TARGETS = 48 * 1024;
export const TARGETS_ROOM = 64 * 1024;
export const PAGE = 128 * 1024;
/** Bytes are read and written sixteen at a time, so this many are spare behind each stretch. */
export const PADDING = 64;

// What resolving a link may give in place of its target's end.
export const DECLINED = -1;
export const MAY_HOLD_ENTITY = -2;
