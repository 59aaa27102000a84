-- Margin by region and product family, against the same weeks of last year.
INSERT INTO mart.weekly_margin
WITH weeks AS (
  SELECT d.day, d.week_start, d.fiscal_year
  FROM ref.calendar d
  WHERE d.day BETWEEN DATE '2024-01-01' AND DATE '2025-12-31' AND NOT d.is_closed
), sold AS (
  SELECT o.store_id, l.product_id, w.week_start, w.fiscal_year,
         sum(l.quantity) AS units,
         sum(l.quantity * l.unit_price * (1 - coalesce(p.discount, 0))) AS revenue,
         count(DISTINCT o.customer_id) AS buyers
  FROM sales.orders o
  JOIN sales.order_lines l ON l.order_id = o.id
  JOIN weeks w ON w.day = CAST(o.placed_at AS date)
  LEFT JOIN sales.promotions p ON p.id = l.promotion_id AND o.placed_at < p.ends_at
  WHERE o.status NOT IN ('cancelled', 'test')
    AND NOT EXISTS (SELECT 1 FROM risk.fraud_cases f WHERE f.order_id = o.id AND f.confirmed)
  GROUP BY 1, 2, 3, 4
), returned AS (
  SELECT r.store_id, r.product_id, w.week_start, sum(r.quantity) AS units, sum(r.refund) AS refunds
  FROM (
    SELECT store_id, product_id, returned_on, quantity, refund FROM sales.store_returns
    UNION ALL
    SELECT store_id, product_id, received_on, quantity, refund - postage FROM sales.postal_returns
  ) r
  JOIN weeks w ON w.day = r.returned_on
  GROUP BY 1, 2, 3
), costs AS (
  SELECT product_id, unit_cost
  FROM (
    SELECT c.product_id, c.unit_cost * x.rate AS unit_cost,
           row_number() OVER (PARTITION BY c.product_id ORDER BY c.valid_from DESC) AS recency
    FROM supply.product_costs c
    JOIN ref.exchange_rates x ON x.currency = c.currency AND x.day = c.valid_from
  ) ranked
  WHERE recency = 1
), margin AS (
  SELECT g.name AS region, i.family, s.week_start, s.fiscal_year,
         sum(s.revenue - coalesce(r.refunds, 0)) AS net_revenue,
         sum((s.units - coalesce(r.units, 0)) * c.unit_cost) AS cost,
         sum(s.buyers) AS buyers
  FROM sold s
  LEFT JOIN returned r
    ON r.store_id = s.store_id AND r.product_id = s.product_id AND r.week_start = s.week_start
  JOIN costs c ON c.product_id = s.product_id
  JOIN ref.products i ON i.id = s.product_id
  JOIN ref.stores t ON t.id = s.store_id
  JOIN ref.regions g ON g.id = t.region_id
  WHERE i.family IS DISTINCT FROM 'gift card'
  GROUP BY 1, 2, 3, 4
)
SELECT m.region, m.family, m.week_start, extract(WEEK FROM m.week_start) AS week_number,
       m.net_revenue, m.net_revenue - m.cost AS margin, m.buyers,
       lag(m.net_revenue - m.cost, 52) OVER (
         PARTITION BY m.region, m.family ORDER BY m.week_start) AS margin_last_year,
       CASE WHEN m.net_revenue = 0 THEN 'no sales'
            WHEN 1 - m.cost / m.net_revenue < (
              SELECT min(b.floor_ratio) FROM finance.budgets b WHERE b.fiscal_year = m.fiscal_year)
              THEN 'below budget'
            ELSE 'on budget' END AS verdict
FROM margin m
WHERE m.buyers >= 5
ORDER BY m.region, m.family, m.week_start
