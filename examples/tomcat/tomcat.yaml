# Tomcat behind Apache, started the way that old start scripts do it. It needs root, for `su`:
#
#   sudo billet deploy examples/tomcat/tomcat.yaml
#
# start.sh leaves the server behind `su -` and then runs a short deploy tool. No locator says which is which.
applications:
  web:
    recipe: tomcat
    user: root
    resources:
      - package: curl
      - { user: appserver, ensure: present, system: true, home: /, shell: /bin/sh }
      - { file: logs, ensure: directory, owner: appserver }
      - { file: temp, ensure: directory, owner: appserver }
      - { file: work, ensure: directory, owner: appserver }
      - { file: conf/Catalina, ensure: directory, owner: appserver }
      - { archive: hello, source: hello, notify: service }
      - { file: start.sh, source: start.sh, mode: "0755", notify: service }
    service:
      start: ./start.sh
      # Tomcat's port opens well before the application is there.
      ready: { http: /hello/ }

  lb:
    recipe: apache-lb

relations:
  - [lb:backends, web:http]
