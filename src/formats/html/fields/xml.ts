import { type Child, isElement, isText, nameOf, type Parent } from "./tree.js";
import { xmlName } from "./xml-names.js";
import type { Needs } from "./xpath-syntax.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that XML forbids
const FORBIDDEN = /[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g;
const ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function escaped(text: string, special: RegExp): string {
  return text.replace(special, (character) => ESCAPES[character] ?? `&#${character.charCodeAt(0)};`);
}

/** The children that have a twin in the XML, in order. */
export function copiedChildren(parent: Parent): Child[] {
  return parent.childNodes.filter((child) => child.nodeName !== "#documentType");
}

/** A page as XML with the same shape, node for node. Text and attributes that no selector reads are left out. */
export function toXml(parent: Parent, needs: Needs): string {
  let xml = "";
  const allAttributes = needs.attributes.has("*");
  const copy = (node: Child): void => {
    if (isElement(node)) {
      const tag = xmlName(node.tagName);
      xml += `<${tag}`;
      for (const attribute of needs.attributes.size > 0 ? node.attrs : []) {
        const name = xmlName(nameOf(attribute));
        if (allAttributes || needs.attributes.has(name))
          xml += ` ${name}="${escaped(attribute.value, /[&<"\t\n\r]/g)}"`;
      }
      xml += ">";
      for (const child of node.childNodes) copy(child);
      xml += `</${tag}>`;
    } else if (isText(node)) {
      xml += needs.text ? escaped(node.value, /[&<>\r]/g) : "x";
    } else if ("data" in node) {
      xml += needs.text ? `<!--${node.data.replace(/-(?=-|$)/g, "- ")}-->` : "<!---->";
    }
  };
  for (const child of parent.childNodes) copy(child);
  return xml.replace(FORBIDDEN, " ");
}
