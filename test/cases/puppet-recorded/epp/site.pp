function show($name, $value) {
  file { "@ROOT@/${name}": content => "${String([$value])}\n" }
}
show('01', with() || {
  inline_epp('a <%# c %> b <%% x %%> <%- $x = 1 -%>  
c')
})
show('02', with() || {
  inline_epp("a\n  <%- \$x = 1 -%>\n<%= \$x -%>\n  <%# c -%>\nb <%- \$y = 1 %>d\n")
})
show('03', with() || {
  inline_epp('<%- | String $a, $b = 2 | -%><%= $a %><%= $b %>', {a=>x,b=>undef})
})
show('04', with() || {
  inline_epp('<%- | $a | -%>x', {a=>undef})
})
show('05', with() || {
  $l = 1 inline_epp('<%= $l %><%= $m %>', {m=>2})
})
show('06', with() || {
  inline_epp('<% if true { %>a<% } else { %>b<% } %><% [1,2].each |$x| { -%> <%= $x * 2 %><% } %>')
})
show('07', with() || {
  inline_epp('<%= 1 %> <%= [1.0,a] %> <%= "%>" %>')
})
show('08', with() || {
  inline_epp("<%# c -%>\n<% | \$a = 1 | %>x")
})
show('09', with() || {
  inline_epp('')
})
show('10', with() || {
  inline_epp("a  <%# c %>b\n  <%#- c -%>\nc <%#- c %> d <%# a %%> b %>e")
})
show('11', with() || {
  inline_epp("a<% # c %>d\n %>e")
})
show('12', with() || {
  inline_epp("<%= 1 -%> x\n<%= 2 -%>\r\ny")
})
