function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  [versioncmp('1.2','1.10'),
    versioncmp('1.0a','1.0B'),
    versioncmp('1.01','1.1'),
    versioncmp('1.0','1',true),
    versioncmp('1-1','1.1'),
    versioncmp('1.2.3','1.2'),
    versioncmp('a','1'),
    versioncmp('10.0','10',true),
    versioncmp('2.4','2.4.0')]
})
show('02', with() || {
  [upcase({a=>[b]}),
    upcase(1),
    capitalize('éa B'),
    camelcase('a_bC_d'),
    strip([' a ']),
    chomp("a\r\n"),
    chop("a\r\n"),
    chop(''),
    downcase('ÀB')]
})
show('03', with() || {
  [digest('a'), md5('é'), shellquote(['a b','c'],'it\'s $x','a!b')]
})
show('04', with() || {
  [assert_type(Integer,1),
    assert_type('String','a'),
    assert_type(String,1) |$e,$a| { "${e} ${a}" },
    '1'.convert_to(Integer),
    Sensitive(1).unwrap |$x| { $x + 1 },
    unwrap(2),
    Integer.new('3')]
})
show('05', with() || {
  [String(Timestamp('2020-02-03T04:05:06.5 UTC')),
    Timestamp(86400).strftime('%a %b %e %j %y %I %p %s %F %T %z %-d %L %%'),
    Timestamp(0).strftime('%H:%M %:z','+02:00'),
    String(Timespan(90061)),
    Timespan('1-02:03:04').strftime('%H:%M'),
    String(Timestamp(10) - Timestamp(4)),
    String(Timestamp(10) + 5),
    Timespan(5) < Timespan(6),
    Integer(Timestamp(7)),
    String(Timespan({hours=>2}) * 2),
    "${Timespan(1.5)} ${Timestamp(0)}"]
})
show('06', with() || {
  [SemVer('1.2.3') < SemVer('1.10.0'),
    SemVer('1.0.0-a') < SemVer('1.0.0'),
    '1.2.3' =~ SemVerRange('1.x'),
    SemVer('2.0.0') in SemVerRange('>=1.0.0 <2.0.0'),
    SemVer('1.2.3') =~ SemVer['~1.2'],
    "${SemVer(1,2,3)}"]
})
show('07', with() || {
  ["${Binary('YWJj')}", String(Binary('YWJj'),'%s'), String(Binary('abc','%s')), length(Binary('YWJj'))]
})
