function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  [split('a,b,,c,,', ','),
    split('a b  c', ' '),
    split('abc', ''),
    split('a1b22c', /(\d)/),
    split('', ','),
    split(',a', ','),
    split('a.b', '.'),
    split('a.b', '[.]'),
    split(" a b", /\s+/)]
})
show('02', with() || {
  [regsubst('abab','a','x'),
    regsubst('abab','a','x','G'),
    regsubst('Ab','a','x','I'),
    regsubst('ab','(a)(b)','\2\1\0\\\\'),
    regsubst(['a','b'],/a/,'x'),
    regsubst('ab','[ab]',{a=>'1'},'G'),
    regsubst("a\nb",'a.b','x','M'),
    regsubst('abc','','-','G'),
    regsubst("a\nb\n",'^','#','G'),
    regsubst("a\nb\n",'$',';','G'),
    regsubst('ab','(?<n>a)','\k<n>\k<n>'),
    regsubst('ab','a','$&')]
})
show('03', with() || {
  [match('abc',/(a)(x)?/), match('abc','z'), match(['a','b'],/a/), match('ab',Pattern[/x/,/b/])]
})
show('04', with() || {
  ["a\nb" =~ /^b$/,
    "a\n" =~ /a\z/,
    "a\n" =~ /a\Z/,
    "a\nb" =~ /a.b/,
    "a\nb" =~ /(?m:a.b)/,
    'AB' =~ /(?i)ab/,
    'Ab' =~ /(?i:a)b/,
    'AB' =~ /(?i:a)b/,
    'ab' =~ /(?x) a  b # c/,
    'f' =~ /\h/,
    'é' =~ /[[:alpha:]]/,
    'é' =~ /\w/,
    'aaa' =~ /^a++a/,
    'aaa' =~ /(?>a+)a/,
    'b' =~ /[a-z&&[^b]]/,
    'a{' =~ /a{/, 'aa' =~ /^a{,2}$/, ']' =~ /[]]/,
    '-' =~ /[\w-]/,
    '-' =~ /[a\-z]/,
    'aa' =~ /(a)\1/,
    'a/b' =~ /a\/b/,
    'Q' =~ /(?i)[a-z]/,
    'Q' =~ /(?i)[^a-z]/,
    'é' =~ /\p{L}/,
    '_' =~ /[^\W]/,
    'a-' =~ /\A[\w.-]+\z/,
    '#' =~ /\#/,
    'ab' =~ /(?<=a)b/,
    '😀' =~ /\A.\z/]
})
