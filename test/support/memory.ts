import { processMemoryBudget } from '../../src/core/memory-budget.ts';
import { MemoryScope } from '../../src/core/memory-scope.ts';

/** Holds the account's whole share of this process's memory budget, and the overdraft. */
export async function fillAccountShare(account) {
  const scopes = new DisposableStack();
  scopes.use(new MemoryScope(account)).recordBytes('body', Math.floor(processMemoryBudget.capacityBytes * 0.75));
  await scopes.use(new MemoryScope(account)).reserveBytes('body', 2_000_000);
  return scopes;
}
