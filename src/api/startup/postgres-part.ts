// All that needs the PostgreSQL driver, which a controller on SQLite never loads.

export { PostgresBus } from '../../store/postgres/bus.ts';
export { disconnect, openPostgres } from '../../store/postgres/postgres.ts';
