import { Tokenizer } from "parse5";

const TEXT_END = /[<&\r\0]/g;
const RAW_TEXT_END = /[<\r\0]/g;
const VALUE_END = /["&\r\0]/g;
const COMMENT_END = /[<\-\r\0]/g;
const SPACE = 0x20;

/**
 * parse5's tokenizer, which reads a character at a time, made to leap to the next character that matters. It builds
 * on protected members, so parse5's version is pinned and a test holds the two to the same tree.
 */
export class LeapingTokenizer extends Tokenizer {
  /** Adds what follows to the run of input that the current character has just joined. */
  private leapTo(end: RegExp): void {
    const { preprocessor } = this;
    end.lastIndex = preprocessor.pos + 1;
    this.runEnd = end.test(preprocessor.html) ? end.lastIndex - 1 : preprocessor.html.length;
    preprocessor.pos = this.runEnd - 1;
  }

  // A leap never starts at white space, which the tree builder treats apart until it has seen other text.
  protected override _stateData(character: number): void {
    const { state } = this;
    super._stateData(character);
    if (character > SPACE && this.state === state) this.leapTo(TEXT_END);
  }

  protected override _stateRawtext(character: number): void {
    const { state } = this;
    super._stateRawtext(character);
    if (character > SPACE && this.state === state) this.leapTo(RAW_TEXT_END);
  }

  protected override _stateScriptData(character: number): void {
    const { state } = this;
    super._stateScriptData(character);
    if (character > SPACE && this.state === state) this.leapTo(RAW_TEXT_END);
  }

  protected override _stateAttributeValueDoubleQuoted(character: number): void {
    const { state } = this;
    super._stateAttributeValueDoubleQuoted(character);
    if (character > SPACE && this.state === state) this.leapTo(VALUE_END);
  }

  protected override _stateComment(character: number): void {
    const { state } = this;
    super._stateComment(character);
    if (character > SPACE && this.state === state) this.leapTo(COMMENT_END);
  }
}
