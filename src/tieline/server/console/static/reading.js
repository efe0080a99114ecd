// Keeps a reader's place among messages while others arrive or leave.

const scroller = () => document.querySelector("#scroll:not(.from-top)");
// It is laid out from its end, where scrollTop is 0.
const isReadingUp = () => scroller()?.scrollTop < -8;
const messages = () => [...document.querySelectorAll("#messages > .message")];

// The address to refresh from. Further up than the end, it asks for every message that is on the page now.
export function addressToRefresh() {
  const url = new URL(location.href);
  if (isReadingUp() && messages().length) url.searchParams.set("keep", messages()[0].id.slice(1));
  return url.href;
}

export function keepingPlace(fetchedFrom, change) {
  // A page that was asked for before the reader scrolled may lack what they are looking at. The next has it.
  if (isReadingUp() && fetchedFrom !== addressToRefresh()) return false;
  const holds = isReadingUp() || (scroller() && document.querySelector(".message.found"));
  const edge = holds ? scroller().getBoundingClientRect().top : Infinity;
  const inView = messages().map((each) => [each, each.getBoundingClientRect()]).filter(([, box]) => box.bottom > edge);
  change();
  const [anchor, was] = inView.find(([each]) => each.isConnected) ?? [];
  if (anchor && scroller()) scroller().scrollTop += anchor.getBoundingClientRect().top - was.top;
  return true;
}

const found = document.querySelector(".message.found");
found?.scrollIntoView({ block: found.offsetHeight > innerHeight / 2 ? "start" : "center" });
if (!found && document.querySelector("#scroll[data-starts-at-top]")) messages()[0]?.scrollIntoView({ block: "center" });
