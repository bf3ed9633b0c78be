# What the balancers share. Each adds its package, its configuration and its service.
user: www-data
ports: { http: 8000 }
needs: { backends: optional }

options:
  certificate:
    type: string
    default: ""
    description: A certificate chain in PEM. With it, the port `https` speaks TLS, or `http` does if there is no `https`.
  key:
    type: string
    default: ""
    description: The certificate's private key in PEM. Give it as a secret input.
  config:
    type: string
    default: ""
    description: More directives for the part of the configuration that takes the requests.

resources:
  - file: tls.pem
    content: "{{ options.certificate | strip }}\n{{ options.key | strip }}\n"
    mode: "0600"
    notify: reload
  - file: reload.sh
    source: reload.sh
    mode: "0755"
