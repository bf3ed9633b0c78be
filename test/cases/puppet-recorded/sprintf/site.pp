function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  sprintf('%5s|%-5s|%05d|%+d|% d|%x|%#x|%o|%b|%08.3f|%e|%g|%g|%g|%c|%%|%.3s|%s|%p', a, b, -42, 1, 2, -255, 255, 8, 5, 3.14159, 0.00012, 100000.0, 1000000.0, 0.00001234, 65, 'abcdef', [1,a,undef], 'a')
})
show('02', with() || {
  sprintf('%.0f %.0f %.1f %.2f %d %d %f %.3d %*d %G', 0.5, 2.5, 0.25, 1.005, 3.9, '12', 2, 5, 4, 1, 1e-10)
})
show('03', with() || {
  sprintf('%<a>s %<b>05d %{a}', {a=>x,b=>3})
})
show('04', with() || {
  sprintf('%2$s %1$s', a, b)
})
