import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { dedent } from '../formats/support.ts';
import { httpText, newHome } from '../support/home.ts';

// Below the range from which the kernel gives ports to clients.
const LOWEST = 18_841;

test("a free port is not a stranger's, and others are told only the final number", async () => {
  const stranger = createServer().listen(LOWEST, '127.0.0.1');
  onTestFinished(() => void stranger.close());
  await once(stranger, 'listening');
  const home = newHome({
    'app.yaml': dedent(`
      applications:
        web:
          units: 2
          ports: { http: ${LOWEST}+ }
          service:
            start: [node, -e, "http.createServer((_, r) => r.end('hi')).listen({{ ports.http }}, '{{ unit.address }}')"]
        client:
          to: [web/0]
          needs: { web: placed }
          env: { PORTS: "{{ needs.web | map: 'ports.http' | join }}" }
          hooks: { install: echo "told $PORTS." >first }
      relations: [[client:web, web:http]]
    `),
  });
  await home.ok('deploy', 'app.yaml');
  const units = await home.units();
  const members = [units['web/0'], units['web/1']];
  expect(members.map(({ ports }) => ports.http)).toEqual([LOWEST + 2, LOWEST + 1]);
  for (const member of members) expect(await httpText(member)).toBe('hi');
  expect((await home.ok('exec', 'client', '--', 'cat', 'first')).stdout).toContain(`told ${LOWEST + 2} ${LOWEST + 1}.`);
});
