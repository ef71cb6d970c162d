repo:
  namespace: latkit
