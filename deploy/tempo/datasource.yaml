apiVersion: 1

datasources:
  - name: Tempo
    type: tempo
    uid: tempo # the links that retrospan prints name the data source by this
    access: proxy
    url: http://tempo:3200
    isDefault: true
