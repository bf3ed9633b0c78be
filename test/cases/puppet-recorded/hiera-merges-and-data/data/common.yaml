---
lookup_options:
  '^re_': {merge: unique}
  secret: {convert_to: Sensitive}
  num: {convert_to: [Integer, 8]}
deep: {a: [2, 3], b: {y: 2}, n: 1, k: 1, l: [{q: 2}], f: true, z: 1}
list: [a, b]
one: y
nul: 1
re_a: [2]
secret: s
num: '17'
scalars: [y, n, Yes, NO, On, 0o7, 017, 08, 0x1F, 0b11, 1_000, "1", 1e3, 1.0e+3, 1., .5, -1.5, +1, 1:30, 1:02:03, Null, '', !!str 1, 1.2.3, 1_, TRUE, tRue]
commas: 1,000
base: &b {a: 1, b: 2}
child: {b: 3, <<: *b, c: 4}
child2: {<<: [*b, {a: 9, z: 1}], b: 3}
dup: 1
dup: 2
keys: {1: a, "%{kernel}": c}
block: |
  a
   b
fold: >-
  a
  b
interp: "%{::kernel} %{facts.kernel} %{literal('%')}{x} %{} %{nope} %{lookup('one')} %{scope('kernel')} %{hiera('dup')} %{lookup('nope')}"
arr: "%{lookup('list')} %{lookup('base')}"
ali: "%{alias('base.a')}"
alimissing: "%{alias('nope')}"
loop: "%{lookup('loop')}"
bad: "x%{alias('one')}"
a.b: dotted
