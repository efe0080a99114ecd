import { request, ROOT } from "./hub.js";

// `tieline open` signs in through a new tab. This one then carries on to the page that it was asked for.
setInterval(async () => {
  const answer = await request(`${ROOT}/console/signed-in`, 2000).catch(() => null);
  if (!answer?.ok || (await answer.text()) !== "yes") return;
  // This page may be the answer to a form, which a reload would send again.
  if (location.hash) location.reload();
  else location.replace([`${ROOT}/sign-in`, `${ROOT}/sign-out`].includes(location.pathname) ? `${ROOT}/` : location.href);
}, 2000);
