# A year of a gift shop's orders, read from PostgreSQL. load.sql puts them there.
# Data: Online Retail, by Chen, Sain and Guo (2012), by way of the UCI Machine Learning Repository.
logs:
  shop:
    timezone: Europe/London
    schedule: "0 3 * * *"
    half_life_days: 60  # what sells changes with the season
    events:
      database: ${SHOP_DB}
      query: >
        SELECT customer, sku, ordered_at, invoice, abs(quantity) AS units,
               CASE WHEN quantity < 0 THEN 'return' ELSE 'purchase' END AS action
        FROM orders
        WHERE customer IS NOT NULL AND sku ~ '^[0-9]'
      columns:
        {user: customer, page: sku, time: ordered_at, session: invoice, count: units, action: action}
    catalogue:
      database: ${SHOP_DB}
      query: SELECT sku, title, category FROM products
      id: sku
      name: title
      attributes: [category]
