import { useLayoutEffect } from "preact/hooks";

const title = { subject: "", view: "" };

function show(parts: Partial<typeof title>): void {
  Object.assign(title, parts);
  document.title = [title.subject, title.view, "backtrawl"].filter(Boolean).join(" · ");
}

export const setViewTitle = (view: string): void => show({ view });

/** What the view is about at present: a URL, a term, or the inputs' names. */
export const subjectShown = (): string => title.subject;

/** Names what the view is about, in the tab, the history and the names of downloads. */
export function useTitle(subject: string | undefined = ""): void {
  // A plain effect runs some time after the view is drawn, so a quick click would get a file without its name.
  useLayoutEffect(() => {
    show({ subject });
    return () => void (title.subject === subject && show({ subject: "" }));
  }, [subject]);
}
