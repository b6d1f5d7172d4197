// The words and addresses by which sites name logging in and out, in many languages.
import { unescape as percentDecode } from "node:querystring";

const anyOf = (list: string): string =>
  `(?:${list
    .trim()
    .split(/ \| |\n\s*/)
    .join("|")})`;

const LOG_IN =
  anyOf(`\\b(?:log|sign)(?:ged|ed)?[ -]?[io]n\\b | passwor[dt] | authenticat | session (?:has )?(?:expired|timed)
  members only | anmeld | angemeldet | einlogg | kennwort | connexion | connecte[rz] | identifie[rz] | mot de passe
  inici\\p{L}+ (?:de )?ses[is] | contraseña | acced[ie]r?\\b | \\bsenha | \\bentrar\\b | inlogg | aanmeld | wachtwoord
  logg[ae]? inn?\\b | log ind | kirjaudu | zaloguj | logowanie | přihl[aá] | bejelentkez | giriş | σύνδεση | войти | вход
  увійти | авториз | ログイン | 登录 | 登入 | 로그인 | تسجيل الدخول | ورود | התחבר | đăng nhập`);
const LOG_OUT =
  anyOf(`(?:log|sign)(?: me)?[ _-]?(?:out|off) | abmelden | abmeldung | ausloggen | (?:se |me )?d[eé]connecter
  d[eé]connexion | cerrar[ _-]?(?:la )?sesi[oó]n | desconectar(?:se)? | (?:terminar|encerrar) sess[aã]o | disconnetti(?:ti)?
  uitloggen | afmelden | logg[ae]?[ _-]?ut | log[ _-]?ud | kirjaudu[ _-]ulos | wyloguj(?: się)? | odhl[aá]sit(?: se)?
  kijelentkez[eé]s | deconectare | çıkış yap | oturumu kapat | αποσύνδεση | выйти | вийти | ログアウト | サインアウト
  退出登[录錄] | 登出 | 注销 | 로그아웃 | تسجيل (?:ال)?خروج | התנתק(?:ות)? | đăng xuất | ออกจากระบบ`);
/** Everyday words, which mean it only when they stand alone. */
const LEAVE = anyOf("salir | sair | esci | выход | вихід | çıkış | keluar | 退出 | خروج | end[ _-]?session");

const MENTIONS_LOGIN = new RegExp(LOG_IN, "iu");
const MENTIONS_LOGOUT = new RegExp(`(?<![a-z])${LOG_OUT}(?![a-z])|[>/]${LEAVE}[<"']`, "iu");
/** "Log out", "Logout (maria)" and "Not you? Sign out", but not "How to log out". */
const LOGOUT_TEXT = new RegExp(
  `(?:^|[?,|(] ?)\\P{L}*${LOG_OUT}(?:[ (\\[:]+[^ ]+){0,3}\\P{L}*$|^\\P{L}*${LEAVE}\\P{L}*$`,
  "iu",
);
/** `logout`, `user_logout` and `Special:UserLogout`, once their words are parted, but not `how-to-log-out`. */
const LOGOUT_NAME = new RegExp(`^(?:[^ ]+ )?(?:user |do)?${LOG_OUT}(?: [^ ]+)?$|^${LEAVE}$`, "iu");
const LOGIN_NAME = new RegExp(
  `^(?:[^ ]+ )?(?:user )?${anyOf(`(?:log|sign) ?[io]n | sso | idp | oauth2? | auth(?:enticate|orize|wall)? | anmeld(?:en|ung)
    connexion | inloggen | iniciar sesi[oó]n | accedi | entrar`)}$`,
  "iu",
);
/** Parameters that hold what a person typed or chose. */
const SEARCHING = /^(q|s|query|search|term|tag|keywords?)$/i;

const wordsOf = (name: string): string =>
  name
    .replace(/\.\w{2,6}$/, "")
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .replace(/[-_.:!+ ]+/g, " ")
    .trim();

/** The parts of an address that may name an action: its path's segments, and its parameters' names and values. */
function namesIn(url: string): string[] {
  const { pathname, searchParams } = new URL(url);
  const parameters = [...searchParams].flatMap(([name, value]) =>
    SEARCHING.test(name) || /^(\/|https?:)/i.test(value) ? [] : [name, ...value.split("/")],
  );
  const segments = pathname.split(/[/;]/).map((segment) => percentDecode(segment));
  return [...segments, ...parameters].filter(({ length }) => length > 0 && length <= 60).map(wordsOf);
}

export const isLogoutAddress = (url: string): boolean => namesIn(url).some((name) => LOGOUT_NAME.test(name));

export const isLoginAddress = (url: string): boolean =>
  /^(login|signin|sso|idp|auth|accounts)\./.test(new URL(url).hostname) ||
  namesIn(url).some((name) => LOGIN_NAME.test(name));

/** A quick test. A site that offers it only to some readers shows by it who is logged in. */
export const mentionsLogout = (html: string): boolean => MENTIONS_LOGOUT.test(html);

export const isLogoutLabel = (text: string): boolean => text.length <= 80 && LOGOUT_TEXT.test(text);

export const mentionsLogin = (text: string): boolean => MENTIONS_LOGIN.test(text);
