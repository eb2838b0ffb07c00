/** What a result holds, as `Model.Pair` does for the peers. */
export const COLUMNS = {
  order_id: "left.order_id",
  ordered_at: "left.time",
  paid_at: "right.time",
  customer: "left.customer",
  country: "left.country",
  payment_id: "right.payment_id",
  method: "right.method",
  cents: "right.cents",
  item: "left.item",
} as const;
