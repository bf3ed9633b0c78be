// Makes valid billet names from Brooklyn's, which may be any text.
import { wordsIn } from '../common/names.ts';

function valid(name: string, prefix: string): string {
  return (/^[a-z]/i.test(name) ? name : prefix + name).slice(0, 56);
}

/** For a deployment or an application: "Web Server" is `web-server`. */
export function titleName(text: string): string | undefined {
  const name = wordsIn(text).join('-').replace(/-+/g, '-').toLowerCase();
  return name ? valid(name, 'app-') : undefined;
}

/** For an input, port, action, metric or export: `http.port` is `http_port`. */
export function keyName(text: string): string {
  return valid(wordsIn(text).join('_'), 'x');
}

export function variableName(text: string): string {
  return keyName(text).replaceAll('-', '_').toUpperCase();
}

export function unusedName(name: string, isTaken: (name: string) => boolean, joint = '_'): string {
  let unused = name;
  for (let count = 2; isTaken(unused); count++) unused = `${name}${joint}${count}`;
  return unused;
}
