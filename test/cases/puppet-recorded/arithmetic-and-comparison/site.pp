function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  [1 + 2 * 3, 2 * 3 % 4, 1 << 2 + 1, -2 * -3, 7 % -3, 1 >> -2, -8 >> 1, 1.5 + 1, '1.5' * 2, '0x10' + '010']
})
show('02', with() || {
  [1e3, 1.5e-7, 1e15, 1e16, 123456789.123456789, 0.0001, -0.0]
})
show('03', with() || {
  "${[1e3, 1.5e-7, 1e15, 1e16, 123456789.123456789, 0.0001, -0.0]}"
})
show('04', with() || {
  1 == 1 ? { true => 'a', default => 'b' }
})
show('05', with() || {
  true and 1 ? { true => 'a', 1 => false }
})
show('06', with() || {
  !true ? { false => 'a', default => 'b' }
})
show('07', with() || {
  'a' in ['a'] == true
})
show('08', with() || {
  1 ? { 1 => 2 } + 3
})
