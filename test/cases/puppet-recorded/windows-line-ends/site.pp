# A comment
$who = 'world'
file { '@ROOT@/string': content => "a
b\
c" }
$text = @("END"/L)
  hello \
  ${who}
  again
  |- END
file { '@ROOT@/heredoc':
  content => $text,
}
file { '@ROOT@/erb': content => inline_template('<% if true -%>
a
<% end -%>
') }
file { '@ROOT@/epp': content => inline_epp('<% if true { -%>
a
<% } -%>
') }
