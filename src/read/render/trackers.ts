// Requests that count visitors or sell advertising. A page is whole without their answers.

const HOSTS = new Set(
  `2mdn.net addthis.com adform.net adnxs.com adobedtm.com adsafeprotected.com adsrvr.org ads-twitter.com adtech.de
  advertising.com amazon-adsystem.com amplitude.com bluekai.com bugsnag.com casalemedia.com chartbeat.com chartbeat.net
  clarity.ms cloudflareinsights.com crazyegg.com criteo.com criteo.net crwdcntrl.net cxense.com demdex.net
  doubleclick.net doubleverify.com effectivemeasure.net exelator.com fullstory.com gemius.pl getclicky.com go-mpulse.net
  google-analytics.com googleadservices.com googlesyndication.com googletagmanager.com googletagservices.com
  heapanalytics.com histats.com hotjar.com hotjar.io hs-analytics.net imrworldwide.com indexww.com ioam.de krxd.net
  matomo.cloud mixpanel.com moatads.com mouseflow.com mxpnl.com newrelic.com nr-data.net omtrdc.net openx.net
  outbrain.com parsely.com permutive.com plausible.io pubmatic.com quantcount.com quantserve.com rlcdn.com
  rubiconproject.com scorecardresearch.com segment.com segment.io sentry-cdn.com sentry.io sharethis.com
  siteimproveanalytics.com smartadserver.com statcounter.com taboola.com tiqcdn.com webtrendslive.com xiti.com yadro.ru
  2o7.net analytics.google.com analytics.tiktok.com bat.bing.com connect.facebook.net hm.baidu.com mc.yandex.ru
  pixel.wp.com snap.licdn.com stats.wp.com`.split(/\s+/),
);

/** What sites call the counters that they serve themselves. */
const SCRIPT = /\/(analytics|ga|gtag|gtm|urchin|matomo|piwik|s_code|beacon|fbevents|adsbygoogle)(\.min)?\.(js|php)$/i;
const REPORT = /\/(analytics|beacon|collect|pixel|rum|telemetry|track|tracking)(\.\w+)?\/?$/i;

export function isTrackerHost({ hostname }: URL): boolean {
  const labels = hostname.split(".");
  return HOSTS.has(labels.slice(-2).join(".")) || HOSTS.has(labels.slice(-3).join("."));
}

export const isTracker = (url: URL, method: string): boolean =>
  isTrackerHost(url) || SCRIPT.test(url.pathname) || (method === "POST" && REPORT.test(url.pathname));
