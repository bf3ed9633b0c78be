$s = 'Hello World'
$n = 5
$f = 1.5
$a = ['b', 'a', 'c']
$h = { 'z' => 1, 'k' => [1, 2], 'u' => undef }
$u = undef
$t = true
Integer[1, 19].each |$number| {
  $label = sprintf('%02d', $number)
  file { "@ROOT@/${label}": content => template("t/${label}.erb") }
}
