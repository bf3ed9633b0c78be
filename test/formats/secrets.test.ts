import { describe, expect, test } from 'vitest';
import { fillWorkload } from '../../src/formats/blueprint/templates/fill-workload.ts';
import { taint } from '../../src/formats/template/taint/value.ts';
import { fill, fillMarked, formatPath } from '../../src/formats/template/template.ts';
import { Mask } from '../../src/model/util/mask.ts';
import { definition } from './support.ts';

const SECRET = 'p&ss "word"-1234';

/** With `mark`, the secrets are marked as the controller marks them. */
function scopeOf(mark) {
  const inputs = { pw: mark(SECRET), pin: mark('987654'), none: mark(''), word: 'plain' };
  const options = {
    url: { $template: 'pg://u:{{ inputs.pw }}@host' },
    all: { $template: '{{ inputs }}', typed: true },
    rows: [{ n: { $template: '{{ inputs.pin }}' } }, { n: 1 }],
    parts: { $template: '{{ inputs.pw | split: " " }}', typed: true },
  };
  return { inputs, options: fillMarked(options, { inputs }) };
}

describe('a secret is followed through a template', () => {
  const config = '{% capture c %}<host>\n<{{ inputs.pw }}>\n<port>{% endcapture %}';

  test.each([
    ['a={{ inputs.pw }};', 'a=***;'],
    ['a={{ inputs.pw | escape }};', 'a=***;'],
    ['a={{ inputs.pw | upcase | url_encode | sha256 }};', 'a=***;'],
    ['a={{ inputs.pw | raw }};', 'a=***;'],
    ['a={{ inputs.pw | json }};', 'a="***";'],
    ['a={{ inputs.pw | slice: 2, 8 }};', 'a=***;'],
    ['a={{ inputs.pin | plus: 1 }};', 'a=***;'],
    ['{{ "user:" | append: inputs.pw }}', 'user:***'],
    ['{{ "user:" | append: inputs.pw | base64_encode }}', '***'],
    ['{{ "a X b" | replace: "X", inputs.pw | upcase }}', 'A *** B'],
    ['{{ "text" | hmac_sha256: inputs.pw }}', '***'],
    ['{{ inputs.pw | split: "" | reverse | join: "" }}', '***'],
    ['{% assign a = inputs.pw | escape %}{% assign b = a | upcase %}<{{ b }}>', '<***>'],
    ['{% assign name = "pw" %}<{{ inputs[name] | escape }}>', '<***>'],
    [`${config}{{ c }}`, '<host>\n<***>\n<port>'],
    [`${config}{{ c | escape }}`, '&lt;host&gt;\n&lt;***&gt;\n&lt;port&gt;'],
    [`${config}{{ c | base64_encode }}`, '***'],
    [
      `${config}{% assign lines = c | split: "\n" %}{% for l in lines %}{{ l | upcase }};{% endfor %}`,
      '<HOST>;<***>;<PORT>;',
    ],
    ['{% for part in options.parts %}[{{ part | escape }}]{% endfor %}', '[***][***]'],
    ['{% assign all = inputs.pw | split: "" %}<{% for c in all %}{{ c }}.{% endfor %}>', '<***.>'],
    ['{% for one in inputs.pw %}<{{ one | escape }}>{% endfor %}', '<***>'],
    [
      '{% tablerow one in inputs.pw %}{{ one | escape }}{% endtablerow %}',
      '<tr class="row1"><td class="col1">***</td></tr>',
    ],
    ['<{% echo inputs.pw | escape %}>', '<***>'],
    ['{% liquid\nassign a = inputs.pw | upcase\necho a %}', '***'],
    ['{% for i in (1..3) %}<{% cycle "a", inputs.pw %}>{% endfor %}', '<a><***><a>'],
    ['<{{ options.rows | sum: "n" }}>', '<***>'],
    ['<{{ options.rows | map: "n" | sum }}>', '<***>'],
    ['<{{ options.rows | group_by: "n" | map: "name" | first }}>', '<***>'],
    ['<{{ options.rows | group_by_exp: "r", "r.n | plus: 1" | map: "name" | first }}>', '<***>'],
    ['{% for i in (inputs.pin..inputs.pin) %}<{{ i }}>{% endfor %}', '<***>'],
    ['{% assign all = (987653..inputs.pin) %}<{{ all.last }}>', '<***>'],
    ['<{{ (inputs.pin..987655) | first }}>', '<***>'],
    ['{{ options.url }}', 'pg://u:***@host'],
    ['{{ options.url | url_encode }}', 'pg%3A%2F%2Fu%3A***%40host'],
    ['{{ options.all | json }}', '{"pw":"***","pin":"***","none":"","word":"plain"}'],
    ['{{ options.parts | last }}', '***'],
    ['{{ options.parts }}', '******'],
    ['{{ inputs.missing | default: inputs.pw }}', '***'],
  ])('%j is masked as %j', ($template, masked) => {
    const mask = new Mask();
    const text = fill({ $template }, scopeOf(taint), (_path, forms) => mask.add(forms.filter((f) => f.length > 3)));
    expect(text).toBe(fill({ $template }, scopeOf(String)));
    expect(mask.apply(text)).toBe(masked);
  });

  test.each([
    ['{{ inputs.pw | size }} {{ inputs.pw.size }}', '16 16'],
    ['{% if inputs.pw != "" and inputs.pw contains "&" and inputs.pw != blank %}on{% endif %}', 'on'],
    ['{% case inputs.pin %}{% when "987654" %}yes{% endcase %}', 'yes'],
    ['{{ inputs.word | default: inputs.pw }}{{ 5432 | default: inputs.pw }}', 'plain5432'],
    ['{{ inputs.none | default: "none" }}', 'none'],
    ['{{ options.url | split: "@" | last }}', 'host'],
    ['{{ options.all.word }}', 'plain'],
    ['{{ (1..inputs.pw.size) | sum }}', '136'],
    ['{% capture unused %}{{ inputs.pw }}{% endcapture %}text', 'text'],
  ])('%j is no secret', ($template, expected) => {
    const places = [];
    expect(fill({ $template }, scopeOf(taint), (path) => places.push(path))).toBe(expected);
    expect(places).toEqual([]);
  });

  test('a value keeps its type, and its place is told', () => {
    const places = [];
    const value = { a: [{ $template: '{{ options.parts }}', typed: true }], b: { $template: '{{ inputs.word }}' } };
    const filled = fill(value, scopeOf(taint), (path) => places.push(formatPath(path)));
    expect([filled, places]).toEqual([{ a: [SECRET.split(' ')], b: 'plain' }, ['a[0]']]);
  });

  test('a filter over a list of units does not work out their exports', () => {
    const unit = Object.defineProperty({ name: 'db/0' }, 'exports', {
      enumerable: true,
      get: () => expect.unreachable(),
    });
    expect(fill({ $template: '{{ db | map: "name" | join }}' }, { db: [unit] })).toBe('db/0');
  });
});

describe('a secret that comes in an export', () => {
  const USE = '"{{ needs.db.first.exports.url }}"';
  const filled = async (keys, url) => {
    const { workload } = await definition(`needs: { db: optional }\n${keys.replaceAll('USE', USE)}`);
    return fillWorkload(workload, { needs: { db: [{ exports: { url } }] } });
  };
  const secretUrl = taint('pg://u:hunter2@h', ['hunter2']);

  test.each([
    ['service: { start: [run, USE] }', 'service.start[1]'],
    ['service: { start: run, stop: [USE] }', 'service.stop[0]'],
    ['service: { start: run, ready: { command: [ask, USE] } }', 'service.ready.probe.command[1]'],
    ['service: { start: run, locator: { command: [ask, USE] } }', 'service.locator.command[1]'],
    ['hooks: { migrate: [run, USE] }', 'hooks.migrate.run[1]'],
    ['actions: { dump: [run, USE] }', 'actions.dump.run[1]'],
    ['metrics: { rows: { command: [run, USE] } }', 'metrics.rows.command[1]'],
    ['exports: { on: { command: [run, USE] } }', 'exports.on.command[1]'],
    ['resources: [{ exec: a, command: [run, USE] }]', '"command" of resources[0] (exec)'],
    ['resources: [{ exec: a, unless: [run, USE] }]', '"unless" of resources[0] (exec)'],
    ['resources: [{ cron: a, command: [run, USE] }]', '"command" of resources[0] (cron)'],
    ['resources: [{ user: a, comment: USE }]', '"comment" of resources[0] (user)'],
    ['resources: [{ file: USE }]', 'the title of resources[0] (file)'],
  ])('is refused in %s', async (keys, place) => {
    const { message } = await filled(keys, secretUrl).catch((error) => error);
    expect(message).toContain(`cannot fill in ${place}: `);
    expect(message).toContain('pass it in "env"');
    expect((await filled(keys, 'public')).forms).toEqual([]);
  });

  test.each([
    ['env: { URL: USE }', []],
    ['exports: { all: [USE] }', []],
    ['actions: { a: { run: b, params: { c: { default: [USE] } } } }', []],
    ['resources: [{ exec: a, environment: [USE] }, { user: a, password: USE }]', [true, true]],
    ['resources: [{ file: a, content: b }, { file: b, content: USE }]', [undefined, true]],
  ])('is allowed in %s', async (keys, marks) => {
    const { workload, forms } = await filled(keys, secretUrl);
    expect(new Set(forms)).toEqual(new Set(['hunter2']));
    expect(workload.resources.map(({ holdsSecret }) => holdsSecret)).toEqual(marks);
  });
});
