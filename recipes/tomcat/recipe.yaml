description: Apache Tomcat. It serves the applications that your resources put in `webapps`.
user: tomcat
ports: { http: 8080 }

options:
  java-options:
    type: string
    default: ""
    description: Arguments for Java, such as -Xmx1g.

env:
  CATALINA_HOME: /usr/share/tomcat10
  CATALINA_BASE: "{{ unit.dir }}"
  CATALINA_OPTS: "{{ options['java-options'] }}"

resources:
  # Tomcat and a skeleton for private instances: the package tomcat10 would also start a server on port 8080.
  - package: tomcat10-user
  - { file: logs, ensure: directory }
  - { file: temp, ensure: directory }
  - { file: webapps, ensure: directory }
  - file: conf/web.xml
    ensure: link
    target: /usr/share/tomcat10/skel/conf/web.xml
  - file: conf/catalina.properties
    ensure: link
    target: /usr/share/tomcat10/skel/conf/catalina.properties
  - file: conf/server.xml
    template: server.xml.liquid
    notify: service

service:
  start: exec "$CATALINA_HOME/bin/catalina.sh" run
  stop-timeout: 30s
