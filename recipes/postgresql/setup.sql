-- Makes the user and the database match the options. Values come from the environment, and are quoted by the server.
\set ON_ERROR_STOP on
\set database `printenv BILLET_OPTION_DATABASE`
\set user `printenv BILLET_OPTION_USER`
\set password `printenv BILLET_OPTION_PASSWORD`

-- No statement that holds the password may reach the log.
SET log_statement = none;
SET log_min_duration_statement = -1;
SET log_min_error_statement = panic;

SELECT format('CREATE ROLE %I', :'user') WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :'user') \gexec
ALTER ROLE :"user" LOGIN PASSWORD :'password';
SELECT format('CREATE DATABASE %I', :'database') WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'database') \gexec
ALTER DATABASE :"database" OWNER TO :"user";
