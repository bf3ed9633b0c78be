// All that needs the PostgreSQL driver, which a controller on SQLite never loads.
export { disconnect, openPostgres } from '../store/postgres.ts';
export { PostgresBus } from '../store/postgres-bus.ts';
