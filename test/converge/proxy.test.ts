import { expect, test } from 'vitest';
import { blueprint, readIn } from '../deploy/support.ts';
import { newHome } from '../support/home.ts';
import { serve, site } from './support.ts';

/** A proxy that answers for every server itself, with the URL that it was asked for. */
function proxy() {
  return serve(({ url }, response) => {
    if (url.endsWith('/moved')) response.writeHead(302, { location: 'http://mirror.invalid/motd' });
    response.end(url);
  });
}

test("billet apply downloads through its own environment's proxy, also after a redirect", async () => {
  const { apply, read } = site();
  const env = { http_proxy: await proxy(), no_proxy: '' };
  await apply("file { '@/motd': source => 'http://files.invalid/moved' }", [], { env });
  expect(read('motd')).toBe('http://mirror.invalid/motd');
});

test("an agent downloads through the proxy in the application's env", async () => {
  const resources = [{ file: 'motd', source: 'http://files.invalid/motd' }];
  const home = newHome(blueprint({ web: { env: { HTTP_PROXY: await proxy() }, resources } }));
  await home.ok('deploy', 'app.yaml');
  expect(readIn((await home.units())['web/0'], 'motd')).toBe('http://files.invalid/motd');
});
