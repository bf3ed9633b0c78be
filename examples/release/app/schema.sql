-- Runs for every release, so each statement does nothing the second time.
CREATE TABLE IF NOT EXISTS orders (id serial PRIMARY KEY, shipped boolean NOT NULL DEFAULT false);
