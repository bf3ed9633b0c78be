function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  'É' == 'é'
})
show('02', with() || {
  ['a' < 'B', 'B' <= 'b', 1 < 1.5, 'a' > 'A']
})
show('03', with() || {
  [Integer[1,2] < Integer,
    Integer <= Numeric,
    String > Enum[a],
    Integer == Integer[default,default],
    Optional[String] >= Undef,
    Data > Array[String],
    Tuple[String] < Array,
    Struct[{a=>Integer}] < Hash,
    Variant[String,Integer] < Scalar,
    File['a'] < File,
    File < Resource,
    Class['a'] < CatalogEntry]
})
show('04', with() || {
  [1 in 'a1', undef in [undef], 'a' in {'A'=>1}, /a/ in 'cat', String in {1=>2}, [1] in [[1]], 'x' in undef]
})
show('05', with() || {
  if 'abc' =~ /(a)(x)?/ { [$0,$1,$2,$3] }
})
show('06', with() || {
  'abc' =~ /(b)/ $1
})
show('07', with() || {
  if 'abc' =~ /(b)/ { } $1
})
show('08', with() || {
  'a' =~ /(a)/ 'b' =~ /(c)/ $1
})
show('09', with() || {
  if 'a' =~ /(a)/ { [1].map |$x| { $1 } }
})
show('10', with() || {
  [$a,[$b,$c]] = [1,[2,3]] [$a,$b,$c]
})
show('11', with() || {
  [$a,$b] = {a=>1,b=>2,c=>3} [$a,$b]
})
show('12', with() || {
  $a = $b = 3 $a + $b
})
show('13', with() || {
  case {a=>1,b=>2} { {a=>Integer}: {1} default: {2} }
})
show('14', with() || {
  case 'x' { /y/: {1} /(x)/: {$1} }
})
show('15', with() || {
  case undef { '': {1} undef: {2} }
})
show('16', with() || {
  case 1 { 1.0: {1} default: {2} }
})
show('17', with() || {
  case Integer { Integer: {1} Type: {2} }
})
