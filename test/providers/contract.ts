// What every provider promises. Each has a test file that calls this.
import { createHash, randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { isBilletError } from '../../src/model/errors.ts';

const { signal } = new AbortController();
setMaxListeners(0, signal);

async function textOf(stream) {
  return Buffer.concat(await stream.toArray()).toString();
}

/**
 * `setUp` runs inside each test and gives `open`, which makes a new provider as a restarted controller would, and
 * `places`: what the requests for two machines need besides the usual, such as a `host` or a `parent`.
 */
export function providerContract(setUp) {
  async function prepare() {
    const { open: openProvider, places = [{}, {}] } = await setUp();
    const open = async () => (await openProvider()).machines;
    const store = randomBytes(16).toString('hex');
    const requests = places.map((place, index) => ({
      token: randomBytes(16).toString('hex'),
      store,
      deployment: 'contract',
      machine: place.parent ? `0/lxd/${index}` : `${index}`,
      constraints: '',
      ...place,
    }));
    const provider = await open();
    onTestFinished(() => Promise.all(requests.map((request) => provider.release(request, signal))));
    const parents = [...new Set(places.flatMap(({ parent }) => parent ?? []))];
    /** For each machine that it lists, the number of its request. */
    const listed = async (owner = store) => {
      const { resources, unreachable } = await (await open()).list(owner, parents, signal);
      expect(unreachable).toEqual([]);
      const numbers = resources.map(({ token }) => requests.findIndex((request) => request.token.startsWith(token)));
      return numbers.filter((number) => number >= 0).sort();
    };
    return { open, provider, requests, listed };
  }

  test('a token gives one machine, which is listed until it is released', async () => {
    const { open, provider, requests, listed } = await prepare();
    await provider.release(requests[0], signal);
    expect(await listed()).toEqual([]);

    const made = await Promise.all(requests.map((request) => provider.create(request, signal)));
    expect(made).toMatchObject([{ outcome: 'created' }, { outcome: 'created' }]);
    for (const key of ['id', 'address']) expect(made[0].resource[key]).not.toBe(made[1].resource[key]);
    expect(await (await open()).create(requests[0], signal)).toEqual(made[0]);
    expect(await listed()).toEqual([0, 1]);

    // A look-alike with another token is somebody else's.
    await provider.release({ ...requests[0], token: randomBytes(16).toString('hex') }, signal);
    expect(await listed()).toEqual([0, 1]);

    // The token alone finds it, as after a crash between the create and its record.
    await (await open()).release(requests[0], signal);
    expect(await listed()).toEqual([1]);
    for (const _ of ['once', 'again']) await provider.release({ ...requests[1], resource: made[1].resource }, signal);
    expect(await listed()).toEqual([]);
  });

  test('a create that is cut short leaves nothing after its release', async () => {
    const { provider, requests, listed } = await prepare();
    for (const [index, delay] of [0, 300].entries()) {
      await provider.create(requests[index], AbortSignal.timeout(delay)).catch(() => {});
      await provider.release(requests[index], signal);
    }
    expect(await listed()).toEqual([]);
  });

  test('a command gets its words and its bytes as they are', async () => {
    const { provider, requests } = await prepare();
    const { resource: instance } = await provider.create(requests[0], signal);
    const run = async (argv, input = '') => {
      const { stdin, stdout, stderr } = provider.exec(instance, argv, signal);
      stdin.on('error', () => {}).end(input);
      return Promise.all([textOf(stdout), textOf(stderr)]);
    };

    const words = ['', ' a  b ', "it's", '"$HOME" `id` $(id) \\ !', 'two\nlines\n', '-n', '*', 'é;%s'];
    const printing = ['sh', '-c', 'printf "[%s]" "$@"', 'sh', ...words];
    const printed = words.map((word) => `[${word}]`).join('');
    expect((await run(printing))[0]).toBe(printed);
    expect(await run(['sh', '-c', 'echo out; echo err >&2; exit 255'])).toEqual([
      'out\n',
      expect.stringMatching(/err\n$/),
    ]);

    const bytes = randomBytes(3 << 20);
    expect((await run(['sha256sum'], bytes))[0]).toContain(createHash('sha256').update(bytes).digest('hex'));
    const echoes = await Promise.all(
      Array.from({ length: 12 }, (_, index) => run(['sh', '-c', 'sleep 1; cat'], `${index}`)),
    );
    expect(echoes.map(([text]) => Number(text))).toEqual([...echoes.keys()]);

    const writing = 'for directory; do mkdir -p "$directory" && test -w "$directory" && echo yes; done';
    expect((await run(['sh', '-c', writing, 'sh', instance.agentDir, instance.unitsDir]))[0]).toBe('yes\nyes\n');

    const talk = new AbortController();
    const { stdin, stdout, stderr } = provider.exec(instance, ['cat'], talk.signal);
    const errors = [];
    stderr.resume();
    stdout.on('error', (error) => errors.push(error));
    stdin.write('before the end');
    expect(String(await new Promise((resolve) => stdout.once('data', resolve)))).toBe('before the end');
    talk.abort();
    await expect.poll(() => stdout.destroyed).toBe(true);
    expect(errors.filter(isBilletError)).toEqual([]);
  });
}
