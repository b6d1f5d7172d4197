import { expect, test } from "vitest";
import { isLoginForm, logoutLinks } from "../../../dist/formats/html/login-page.js";
import { isLoginAddress, isLogoutAddress } from "../../../dist/formats/login-words.js";

const BOX = '<form><label>User <input name="u"></label><input type="password"><button>Log in</button></form>';
const STORY = `<p>${"The council met on Tuesday, and talked about the bridge. ".repeat(12)}</p>`;
const CHROME = `<nav>${"<a href=/x>Section</a> ".repeat(80)}</nav><footer>${STORY}</footer>`;

test.each([
  BOX,
  `<h1>Members</h1>${BOX}`,
  `<title>Anmelden</title>${CHROME}<main>${STORY}${BOX}</main>`,
  `<h1>The bridge</h1><p>Please log in to read this story. Subscribers get all of our reporting.</p>${BOX}`,
  `<div class="has-sidebar"><main><h1>ログイン</h1>${BOX}</main></div>`,
  `<title>Sign in</title><div class="modal">${BOX}</div>`,
  `<h1>Connexion</h1>${BOX}<form><input type=password><input type=password></form>`,
  '<h1>Welcome back</h1><div><INPUT TYPE="Password"></div>',
])("%.70s is a login form", (html) => {
  expect(isLoginForm(html)).toBe(true);
});

test.each([
  `<h1>Page 3</h1><aside>${BOX}</aside>`,
  `<div id="sidebar"><h2>Log in</h2>${BOX}</div><h1>Page 3</h1><p>Short.</p>`,
  `<header>${BOX}</header><h1>Page 3</h1>`,
  `<div><h2>Log in</h2>${BOX}</div><h1>The bridge</h1>${STORY}`,
  `${BOX}<h1>Index</h1>${"<a href=/x>Story</a>".repeat(3)}`,
  `${BOX}<article><h1>Note</h1><p>Short.</p></article>`,
  `<title>How to log in safely</title><aside>${BOX}</aside>${STORY}`,
  `<form><h1>The bridge</h1>${STORY}<input type="password"></form>`,
  "<h1>Change your password</h1><form><input type=password><input type=password></form>",
  `<h1>Page 3</h1><div hidden>${BOX}</div>`,
  `<h1>Log in</h1><script>show('${BOX}')</script>`,
])("%.70s is none", (html) => {
  expect(isLoginForm(html)).toBe(false);
});

const at = (paths: string) => paths.split(/\s+/).map((path) => `https://club.example${path}`);

test("an address that logs out is told from one that is about it", () => {
  const leaving =
    at(`/logout /users/sign_out /Account/LogOff /wp-login.php?action=logout&_wpnonce=1 /?logout=1 /abmelden
    /d%C3%A9connexion /cerrar-sesion /index.php?title=Special:UserLogout /doLogout.do /index.php?r=site/logout /salir
    /uitloggen /wyloguj /ucp.php?mode=logout&sid=1 /logout;jsessionid=1 /oauth/end_session`);
  const staying = at(`/help/how-to-log-out-of-your-account /catalog/outdoor /blog-outline /search?q=logout /dialog-off
    /login?next=/logout /design-outlook /salir-de-casa /blog/out /catalogo-ut`);
  expect(leaving.filter((url) => !isLogoutAddress(url))).toEqual([]);
  expect(staying.filter(isLogoutAddress)).toEqual([]);
});

test("so is a login page's", () => {
  expect(
    at("/login /users/sign_in /wp-login.php?x=1 /?action=login /Account/LogOn").filter((url) => !isLoginAddress(url)),
  ).toEqual([]);
  expect(at("/authors /blog-in /why-i-never-log-in /?q=login /plugin").filter(isLoginAddress)).toEqual([]);
});

test("a link logs out by its text, its label or its picture's, in several languages", () => {
  const leaving = [
    "Log out",
    "Logout [ maria ]",
    "Not you? Sign out",
    "Se d&eacute;connecter",
    "Выйти",
    "ログアウト",
    "退出",
    "» Abmelden",
    '<img alt="Cerrar sesión">',
    '<i aria-label="Log off"></i>',
  ];
  const staying = [
    "How to log out",
    "Salir de casa",
    "Blog outline",
    "Log outages",
    "Logout rates fell again in the spring",
  ];
  const html = [...leaving, ...staying].map((text, n) => `<a href="${n}">${text}</a>`).join("");
  const found = logoutLinks(`${html}<a href="#">Log out</a><a href="/">Log out</a>`, "https://club.example/page");
  expect(found).toEqual(leaving.map((_, n) => `https://club.example/${n}`));
});
