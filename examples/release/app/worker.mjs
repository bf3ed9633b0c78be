// Ships the orders that the web application has taken.
import { setTimeout as sleep } from 'node:timers/promises';
import { query } from './database.mjs';

console.log('waiting for orders');
for (;;) {
  // The database may be restarting. That is no reason to exit: the next round tries again.
  await query('UPDATE orders SET shipped = true WHERE NOT shipped').catch((error) => console.error(error.message));
  await sleep(1000);
}
