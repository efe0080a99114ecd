// `tieline open` signs in through a new tab. This one then carries on to the page that it was asked for.
setInterval(async () => {
  const answer = await fetch("/console/signed-in").catch(() => null);
  if (answer?.ok && (await answer.text()) === "yes") {
    if (location.pathname === "/sign-in") location.replace("/");
    else location.reload();
  }
}, 2000);
