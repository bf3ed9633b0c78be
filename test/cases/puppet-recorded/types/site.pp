function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  [Integer[1],
    Integer[default,3],
    Float[1,2],
    String[1],
    String[1,2],
    String[default,2],
    Array[String,1],
    Array[Any],
    Array[Any,1,2],
    Hash[String,Any],
    Hash[String,Integer,1,2],
    Collection[1,2]]
})
show('02', with() || {
  [Tuple[String,Integer,1,3],
    Struct[{a=>String,Optional[b]=>Integer,NotUndef[c]=>Any}],
    Pattern[/a/,'b'],
    Regexp[/a/],
    Optional['a'],
    NotUndef[String],
    Variant[String,Integer],
    Variant[String],
    Type[Integer],
    Sensitive[String],
    Boolean[true],
    Enum[b,a,a],
    Data,
    Callable[String],
    Iterable[String]]
})
show('03', with() || {
  [File,
    File['a'],
    Resource['file','a'],
    Resource[File],
    Class['A::b'],
    Class,
    Resource,
    File['a','b'],
    File[['a']],
    File[[]]]
})
show('04', with() || {
  [type(1),
    type(1.5),
    type('a'),
    type(true),
    type(undef),
    type([]),
    type({}),
    type([1,'a']),
    type({a=>1}),
    type({1=>2}),
    type(/a/),
    type(Integer),
    type(default),
    type(Sensitive('a')),
    type(File['a'])]
})
show('05', with() || {
  [1 =~ Float,
    '' =~ String[1],
    [] =~ Array[String,1],
    {a=>undef} =~ Struct[{a=>Optional[String]}],
    {} =~ Struct[{a=>Optional[String]}],
    {b=>1} =~ Struct[{Optional[a]=>Any}],
    [1,'a','b'] =~ Tuple[Integer,String,1,default],
    [1] =~ Tuple[Integer,String],
    'A' =~ Enum[a,true],
    undef =~ Data,
    {1=>1} =~ Data,
    /a/ =~ Scalar,
    /a/ =~ ScalarData,
    default =~ Default,
    3 =~ Iterable,
    Integer =~ Type[Numeric],
    File['a'] =~ Type[Resource],
    File['a'] =~ Resource,
    Sensitive(1) =~ Sensitive[String],
    undef =~ NotUndef,
    'a' =~ Optional['a']]
})
