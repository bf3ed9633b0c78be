function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  [Integer('0x1f'),
    Integer('010'),
    Integer('010',10),
    Integer('0b11'),
    Integer('-5'),
    Integer(3.9),
    Integer(true),
    Integer(-3,10,true),
    Float('1.5'),
    Float(2),
    Float('1e3'),
    Numeric('1'),
    Numeric('1.0'),
    Boolean('yes'),
    Boolean('N'),
    Boolean(0)]
})
show('02', with() || {
  [Array('ab'),
    Array(3),
    Array({a=>1}),
    Array('a',true),
    Array([1],true),
    Array(undef,true),
    Hash([[a,1]]),
    Hash([a,1,b,2]),
    Hash([]),
    Regexp('a.'),
    Array(Integer[2,4])]
})
show('03', with() || {
  [String(1),
    String(1.5),
    String(undef),
    String(true),
    String(default),
    String(/a\/b/),
    String([1.5,undef,/a/,"a\nb","it's",'a\b']),
    String(Integer[1]),
    String(File['a'])]
})
show('04', with() || {
  [String(5,'%05d'),
    String(5,'%b'),
    String(255,'%#X'),
    String(8,'%#o'),
    String(5,'%.2f'),
    String(5,'%s'),
    String(5,'%p'),
    String(65,'%c'),
    String(1.5,'%d'),
    String(1.5,'%s'),
    String(1.5,'%p'),
    String(1.5,'%e'),
    String(1.5,'%g')]
})
show('05', with() || {
  [String('ab','%5s'),
    String('ab','%-5s'),
    String('abc','%.2s'),
    String('a b','%c'),
    String('a::b','%C'),
    String('a','%u'),
    String('a','%#u'),
    String(' a ','%t'),
    String('a','%#p'),
    String('a','%#s'),
    String(true,'%y'),
    String(false,'%#T'),
    String(true,'%d'),
    String(undef,'%p'),
    String(undef,'%d'),
    String(undef,'%v')]
})
show('06', with() || {
  [String([1,a],'%p'),
    String([1,a],'%(a'),
    String([1,a],'% a'),
    String({a=>1},'%a'),
    String({a=>1},'%<h'),
    String({a=>1},'%s')]
})
